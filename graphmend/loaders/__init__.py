"""Tables in and out: reading files, typing columns, finding keys and links, and giving the files back."""
