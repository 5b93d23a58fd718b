"""What panels and dialogs are drawn with. Agent text is only ever placed as text, never as markup."""
