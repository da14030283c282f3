"""One reader or writer per file format. Bytes in, model out, or an InputError."""
