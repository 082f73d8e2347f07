"""Prior distributions, elicited from the movie."""
