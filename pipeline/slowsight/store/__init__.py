"""The kinds of stored data, their records and the lock. No other package spells a store's paths. See docs/store.md."""
