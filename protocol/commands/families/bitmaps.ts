// Bitmaps.

export const BITMAP_COMMANDS = {};
