"""Files in the state, their bytes, and the text of documents."""
