"""The API engines, each against the emulator's imitation of its own provider."""

from engines.harness import KEY_ENV, Harness


class Api(Harness):
    def __init__(self, kind, path="/v1", dialect="openai", counts_cache=True, **settings):
        self.name, self.script, self.counts_cache = kind, {"dialect": dialect}, counts_cache
        self._path, self._settings = path, settings

    def engine(self, project, server):
        engine = {"kind": self.name, "base_url": server.origin + self._path, "model": "m", "key_env": KEY_ENV}
        if self.name == "gigachat":
            engine["auth_url"] = f"{server.origin}/api/v2/oauth"
        return engine | self._settings


HARNESSES = [
    Api("openai"),
    Api("openai-responses"),
    Api("anthropic", path=""),
    Api("gigachat", path="/api/v1"),
    Api("yandex", dialect="yandex", folder="b1g"),
    Api("deepseek", dialect="deepseek"),
    Api("openrouter", dialect="openrouter"),
    Api("gemini", dialect="gemini"),
    Api("azure", path="", dialect="azure"),
    Api("ollama", dialect="ollama", counts_cache=False),
]
API = {harness.name: harness for harness in HARNESSES}
