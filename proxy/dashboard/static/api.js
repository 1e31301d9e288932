const token = new URLSearchParams(location.search).get("token");
const problem = document.getElementById("problem");

// Resolves to null on a failure, which it shows in the banner.
export async function api(name, query = {}, method = "GET") {
  try {
    const response = await fetch(`api/${name}?${new URLSearchParams(query)}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
    });
    problem.hidden = response.ok;
    if (response.ok) return await response.json();
    problem.textContent = await response.text();
  } catch {
    problem.hidden = false;
    problem.textContent = "Killick is not answering. Start it again with: killick dashboard";
  }
  return null;
}
