"""`circlet quantize`: runs a model on samples, and works out the numbers that C++ then applies."""
