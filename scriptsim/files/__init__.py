"""Files as people save them, with errors that name the cause and the place."""
