"""PDFs: liteparse lays each page out, and PDFium checks it against what a reader sees."""
