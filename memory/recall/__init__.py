"""From a prompt to the memories that the model is shown."""
