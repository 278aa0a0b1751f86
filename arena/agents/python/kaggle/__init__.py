"""Submissions to Kaggle's ConnectX, played unchanged in Connect Four."""
