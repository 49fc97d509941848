"""Each module declares its options and calls the library, which it imports late so that `--help` is quick."""
