//! Small bridges between inputs and the AWS SDK's types.

use crate::Result;

/// Gathers all pages of a list. A page may be empty though more follow.
pub async fn all_pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>>
where
    F: Future<Output = Result<(Option<Vec<T>>, Option<String>)>>,
{
    let (mut items, mut token) = (Vec::new(), None);
    loop {
        let (more, next) = page(token).await?;
        items.extend(more.into_iter().flatten());
        token = next.filter(|next| !next.is_empty());
        if token.is_none() {
            return Ok(items);
        }
    }
}

/// Strings as the SDK's strings or enums. `None` if there are none, since AWS often refuses an empty list.
pub fn sdk_list<'a, T: From<&'a str>>(texts: impl IntoIterator<Item = &'a String>) -> Option<Vec<T>> {
    non_empty(texts.into_iter().map(|text| text.as_str().into()))
}

pub fn non_empty<T>(items: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

/// A string as the SDK's string or enum. An empty one counts as left out, as it does in a diff.
pub fn sdk_value<'a, T: From<&'a str>>(text: &'a Option<String>) -> Option<T> {
    text.as_deref().filter(|text| !text.is_empty()).map(T::from)
}

/// The SDK's strings or enums as a collection of strings.
pub fn strings<C: FromIterator<String>>(values: &[impl AsRef<str>]) -> C {
    values.iter().map(|value| value.as_ref().to_owned()).collect()
}

/// An optional string or enum of the SDK as a string.
pub fn string(value: Option<impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().to_owned())
}
