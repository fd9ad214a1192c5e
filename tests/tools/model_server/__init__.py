"""The parts of mock_model.py, whose help describes the scripts."""
