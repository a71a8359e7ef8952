"""A row's other values, as models read them."""
