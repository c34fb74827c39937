from agents.testing import ScriptedModel, assistant_message, function_call


def model_that_makes(calls):
    steps = [[function_call(name, arguments, call_id=name)] for name, arguments in calls]
    return ScriptedModel([*steps, {"responder": lambda call: [assistant_message(str(call.input[-1]["output"]))]}])
