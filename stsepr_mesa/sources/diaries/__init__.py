"""The parts of reading a travel survey, which `sources/survey.py` puts together."""
