"""What is drawn before the first tick: who lives where, with which friends, habits and diary."""
