from searchwell.settings.fields import Group, UserPath, setting


class Extracting(Group):
    """Size limits and OCR"""

    max_body_bytes: int = setting(
        10_000_000, "The largest page or text file, decompressed.", label="body limit", gt=0
    )
    max_pdf_bytes: int = setting(50_000_000, "The largest PDF.", label="pdf limit", gt=0)
    max_office_bytes: int = setting(
        50_000_000, "The largest Word, Excel or PowerPoint file.", label="office limit", gt=0
    )
    max_image_bytes: int = setting(7_500_000, "The largest image.", label="image limit", gt=0)
    max_extracted_chars: int = setting(
        1_000_000, "Text kept from one document. The reply says when this cuts.", gt=0
    )
    extract_timeout_seconds: float = setting(20, "How long parsing one file may take.", gt=0)
    extract_memory_bytes: int = setting(
        1_000_000_000, "The memory that parsing one file may take.", gt=0
    )
    memory_budget_bytes: int = setting(
        500_000_000,
        "What downloads, queued work and replies may hold at once. One identity may hold half.",
        gt=0,
    )
    ocr_languages: str = setting(
        "eng", "For scanned PDFs: Tesseract's names, as `eng+deu`, or `off`."
    )
    tessdata_prefix: UserPath | None = setting(
        None, "The folder of Tesseract's language data, if it is not in a usual place."
    )

    @property
    def memory_budget(self) -> int:
        """Unless it is given, it makes room for files whose limits were raised."""
        if "memory_budget_bytes" in self.model_fields_set:
            return self.memory_budget_bytes
        files = self.max_body_bytes, self.max_pdf_bytes, self.max_office_bytes, self.max_image_bytes
        return max(self.memory_budget_bytes, 4 * max(files))
