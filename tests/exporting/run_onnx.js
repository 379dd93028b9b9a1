// The same as run_onnx.py, on onnxruntime-web.
const fs = require("fs");
const ort = require("onnxruntime-web");

async function main() {
  ort.env.wasm.numThreads = 1;
  const outputs = [];
  for (const name of process.argv.slice(2)) {
    const session = await ort.InferenceSession.create(fs.readFileSync(`${name}.onnx`));
    const values = new Float32Array(new Uint8Array(fs.readFileSync(`${name}.bin`)).buffer);
    const [, window, channels] = session.inputMetadata[0].shape;
    const samples = new ort.Tensor("float32", values, [values.length / window / channels, window, channels]);
    const results = Object.entries(await session.run({ samples }));
    outputs.push(Object.fromEntries(results.map(([key, tensor]) => [key, Array.from(tensor.data, Number)])));
  }
  console.log(JSON.stringify({ version: ort.env.versions.web, outputs }));
}

main();
