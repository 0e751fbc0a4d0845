"""What every layer uses: the clock, random draws, compiling, and messages to users."""
