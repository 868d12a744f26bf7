from searchwell.settings.fields import Group


class Summarising(Group):
    """Ollama"""
