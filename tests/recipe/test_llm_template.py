import json

import yaml
from transformers import PreTrainedTokenizerFast

from tokbuild.recipe.starters import TEMPLATES


def test_a_tool_call_is_written_as_json_that_survives_decoding(project):
    template = yaml.safe_load(TEMPLATES["llm"].read_bytes())
    template["trainer"] |= {"vocab_size": 400}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=project.train(yaml.safe_dump(template)),
        chat_template=template["wrapper"]["chat_template"],
    )
    call = {"name": "add", "arguments": {"a": 1, "b": "two"}}
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "tool_calls": [{"type": "function", "function": call}]},
        {"role": "tool", "content": "3"},
    ]
    ids = tokenizer.apply_chat_template(chat, tools=[{"name": "add"}], return_dict=False)
    system, called, result, _ = tokenizer.decode(ids).split("<|im_end|>\n")
    assert system.startswith("<|im_start|>system\nBe brief.\n\n")
    assert '<tools>\n{"name": "add"}\n</tools>' in system
    assert called == f"<|im_start|>assistant\n<tool_call>\n{json.dumps(call)}\n</tool_call>"
    assert result == "<|im_start|>user\n<tool_response>\n3\n</tool_response>"
    assert "<tool_response>\n3" in tokenizer.decode(ids, skip_special_tokens=True)
    assert tokenizer.tokenize("2024") == list("2024")
