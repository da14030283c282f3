"""The policies that hold jobs back for cleaner electricity."""
