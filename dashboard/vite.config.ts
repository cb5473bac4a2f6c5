// Builds the page into the folder that sentinels serve.
import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses keep working behind a proxy that adds a path prefix.
  base: './',
  build: {
    outDir: '../dist/dashboard',
    emptyOutDir: true,
    // The content security policy refuses data: URLs.
    assetsInlineLimit: 0,
  },
});
