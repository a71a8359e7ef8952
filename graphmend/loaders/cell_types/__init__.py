"""What the text of cells means: types, null markers, and how numbers and dates are spelled."""
