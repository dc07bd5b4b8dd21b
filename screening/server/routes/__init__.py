"""One module for each topic. `api` has its routes for programs, and `desk` its pages, which write through the API."""
