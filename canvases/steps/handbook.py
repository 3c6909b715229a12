from google.adk.agents import Context


async def remember(callback_context: Context) -> None:
    await callback_context.add_session_to_memory()
