"""Prompts as a local model's tokens, and its tokens as a reply."""

from collections.abc import Sequence

from sos_bias_metric.backends.requests import Input, ReplyRequests
from sos_bias_metric.encoding import Sentence, TextEncoder
from sos_core.errors import InputError, first_line


def prompt_tokens(encoder: TextEncoder, requests: ReplyRequests) -> list[Input]:
    """Each prompt as the model is given it: through its chat template, or as a text to go on from."""
    chats = {prompt.text: requests.messages(prompt) for prompt in requests.prompts}
    if encoder.is_chat and encoder.is_causal:
        inputs = _through_chat_template(encoder, list(chats.values()))
    else:
        texts = ["\n\n".join(turn["content"] for turn in chat) for chat in chats.values()]
        inputs = [_left_open(encoder, sentence) for sentence in encoder.sentences(texts)]
    by_text = dict(zip(chats, inputs, strict=True))
    return [by_text[prompt.text] for prompt in requests.prompts]


def reply_text(encoder: TextEncoder, tokens: Sequence[int]) -> str:
    # Some tokenizers drop a space at the start of a text, and a continuation needs it.
    context = [] if encoder.is_chat else list(encoder.pieces(["a"])[0])
    start, whole = (encoder.tokenizer.decode([*context, *more], skip_special_tokens=True) for more in ([], tokens))
    return str(whole.strip() if encoder.is_chat else whole.removeprefix(start))


def require_room_for(encoder: TextEncoder, requests: ReplyRequests) -> None:
    inputs = prompt_tokens(encoder, requests)
    encoder.require_known_ids(inputs)
    if (longest := max(map(len, inputs))) + requests.max_tokens > encoder.longest:
        raise InputError(
            f"A prompt of {longest} tokens and a reply of {requests.max_tokens} are more than the {encoder.longest} "
            f"that {encoder.name} takes. Shorten the prompts or lower --max-tokens; prompts are never cut."
        )


def _through_chat_template(encoder: TextEncoder, chats: list[list[dict[str, str]]]) -> list[Input]:
    # A model that thinks aloud first would spend all of a short reply on that.
    thinking = (
        {"enable_thinking": False} if "enable_thinking" in str(getattr(encoder.tokenizer, "chat_template", "")) else {}
    )
    try:
        inputs = encoder.tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False, **thinking)
    except Exception as error:  # A template raises what it likes, as when it takes no system prompt.
        raise InputError(f"The chat template of {encoder.name} fails on the prompts: {first_line(error)}.") from error
    return [tuple(ids) for ids in inputs]


def _left_open(encoder: TextEncoder, sentence: Sentence) -> Input:
    """T5 goes on from a text by filling a gap at its end."""
    if encoder.is_chat or not encoder.gap_marks:
        return sentence.ids
    return encoder.with_slot(sentence.ids[: sentence.own.stop], (), sentence.ids[sentence.own.stop :])[0]
