"""Does the verdict follow the model? `make validate` answers with fine-tunes whose harm is known."""
