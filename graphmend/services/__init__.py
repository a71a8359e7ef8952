"""The steps of a job, what runs them, and the interfaces that ask for them."""
