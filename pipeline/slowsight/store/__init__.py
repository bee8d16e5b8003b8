"""The Zarr layout, completion records, the lock and the format version. See docs/store.md."""
