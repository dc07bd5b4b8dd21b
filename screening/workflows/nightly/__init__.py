"""The nightly job: screens an inbox's new works, writes a dated folder, and then registers them, each once."""
