"""Work that is kept in a folder, so that a command goes on where it stopped."""
