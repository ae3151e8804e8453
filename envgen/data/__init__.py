"""The tables that ship with envgen, and the records that they are read into."""
