"""What files do not say: types, null markers, keys and links."""
