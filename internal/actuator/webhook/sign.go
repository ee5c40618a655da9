package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The headers of the Standard Webhooks scheme.
const (
	idHeader        = "Webhook-Id"
	timestampHeader = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"
)

// signingKey returns the bytes that secret stands for; none for an empty secret.
func signingKey(secret string) ([]byte, error) {
	encoded, isBase64 := strings.CutPrefix(secret, "whsec_")
	if !isBase64 {
		return []byte(secret), nil
	}
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil || len(key) == 0 {
		return nil, errors.New("starts with whsec_, so the rest must be base64")
	}
	return key, nil
}

// messageID percent-encodes a command's id, which may hold any text, for a
// header. Dots are encoded too, as they separate the parts of the signed text.
func messageID(commandID string) string {
	return strings.ReplaceAll(url.PathEscape(commandID), ".", "%2E")
}

// sign sets the id and timestamp headers and, if there is a key, the signature.
func sign(header http.Header, key []byte, commandID string, now time.Time, body []byte) {
	id, timestamp := messageID(commandID), strconv.FormatInt(now.Unix(), 10)
	header.Set(idHeader, id)
	header.Set(timestampHeader, timestamp)
	if len(key) == 0 {
		return
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	header.Set(signatureHeader, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
