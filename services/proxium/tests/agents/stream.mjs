// Streams one answer with OpenAI's own SDK, and prints the type of each event and then the answer.
import OpenAI from "openai";

const parameters = { type: "object", properties: { filePath: { type: "string" } } };
const tools = [{ type: "function", name: "read", strict: false, parameters }];
const stream = new OpenAI().responses.stream({ model: "m", input: "Go", tools });
for await (const event of stream) console.log(event.type);
console.log(JSON.stringify((await stream.finalResponse()).output));
