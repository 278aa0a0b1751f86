"""The documents that Arena gives, and how they show as text, HTML, files and charts."""
