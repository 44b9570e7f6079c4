// Prints the errors that the Khronos validator finds in each file that is named, and fails if there are any.
const fs = require("fs");
const validator = require("gltf-validator");

(async () => {
  for (const file of process.argv.slice(2)) {
    const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), { maxIssues: 0 });
    for (const issue of report.issues.messages.filter((issue) => issue.severity === 0).slice(0, 3)) {
      console.log(`${file}: ${issue.pointer}: ${issue.code}: ${issue.message}`);
      process.exitCode = 1;
    }
  }
})();
