"""Pure functions from runs to styled text. Agent text is only ever placed as text, never as markup."""
