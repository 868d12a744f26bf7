from searchwell.settings.fields import Group, setting


class Extracting(Group):
    """Size limits"""

    max_body_bytes: int = setting(
        10_000_000, "The largest page or text file, decompressed.", label="body limit", gt=0
    )
    max_extracted_chars: int = setting(
        1_000_000, "Text kept from one document. The reply says when this cuts.", gt=0
    )
