"""Multiple imputation: completed copies that differ as much as the holes are uncertain."""
