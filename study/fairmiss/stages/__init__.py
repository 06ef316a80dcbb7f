"""The stages of one result: split, add holes, encode, fit and count. Imputers have their own package."""
