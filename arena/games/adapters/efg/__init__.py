"""Games from files in Gambit's extensive-form format."""
