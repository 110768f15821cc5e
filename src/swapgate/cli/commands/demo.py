from pathlib import Path
from typing import Annotated, Literal

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.examples import write_example
lazy from swapgate.api.running import compare
lazy from swapgate.cli.output import following, show_results

_FOR_A_REAL_MODEL = """
The models above are simulated. To try a real one, replace the `engine` block of a bundle in {folder} with:

  engine:
    kind: openai
    base_url: https://api.example.com/v1   # any OpenAI-compatible server
    model: your-model
    key_env: LLM_KEY                       # the variable that holds your key
    params: {{max_tokens: 1024}}
    price: {{currency: RUB, input: 300, cached_input: 75, output: 500}}   # per million tokens

Then: cd {folder} && swapgate compare experiment.yaml"""


def command(
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="swapgate-demo/EXAMPLE by default.")] = None,
    example: Literal["support", "mentor"] = "support",
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare an example's bundles on the emulator. No key, no network."""
    folder = folder or Path("swapgate-demo", example)
    write_example(example, folder)
    with following(store, as_json) as listener:
        results = compare(folder / "experiment.yaml", concurrency=32, store=store, listener=listener)
    show_results(results, store, as_json)
    if not as_json:
        print(_FOR_A_REAL_MODEL.format(folder=folder))
