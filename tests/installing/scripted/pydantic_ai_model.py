from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def model_that_makes(calls):
    def respond(messages, _):
        if calls:
            return ModelResponse([ToolCallPart(*calls.pop(0))])
        return ModelResponse([TextPart(str(messages[-1].parts[0].content))])

    return FunctionModel(respond)
