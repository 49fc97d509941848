"""One typed struct for each kind of result, the key that identifies a run, and saving and loading."""
