"""Lines as the indexes hold them: windows of contours, their rarity, patterns and segments. All methods use these."""
