from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult


def model_that_makes(calls):
    class Scripted(BaseChatModel):
        _llm_type = property(lambda _: "scripted")

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            if calls:
                name, arguments = calls.pop(0)
                answer = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": name}])
            else:
                answer = AIMessage(messages[-1].text)
            return ChatResult(generations=[ChatGeneration(message=answer)])

    return Scripted()
