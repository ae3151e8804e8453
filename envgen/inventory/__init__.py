"""The images on this machine: finding the one of a profile, reading what one holds, and removing old ones."""
