/* JSON in which integers too long for a double keep their digits. */
const { rawJSON = Number } = JSON as { rawJSON?: (digits: string) => unknown };

function keepDigits(_key: string, value: unknown, context?: { source?: string }) {
  return /^-?\d{16,}$/.test(context?.source ?? "") && !Number.isSafeInteger(value)
    ? rawJSON(context?.source ?? "")
    : value;
}

export function parseJson(text: string) {
  return JSON.parse(text, /(?<![\d.])\d{16}/.test(text) ? keepDigits : undefined);
}
